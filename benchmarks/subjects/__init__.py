"""The programs that are measured, each in a new process. They import little."""
