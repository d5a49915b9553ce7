from toolcharter.cli import main

main(prog_name="toolcharter")
