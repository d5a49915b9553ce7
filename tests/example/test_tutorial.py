"""docs/tutorial.md, followed from top to bottom as a reader would."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.console.support import Browser, serving
from tests.support import needs
from tests.support.api import Reply
from tests.support.packages import ROOT
from tests.support.shop import Shop

PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
# The first block installs and starts the shop, which this test has done its own way.
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)[1:]
SAVE_STATE = 'import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], "w"))'


class Reader:
    """Types each block into one shell, or saves it in the file that it belongs to."""

    def __init__(self, folder, **environment):
        programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = os.environ | environment | {"PATH": programs}
        self.environment["PWD"] = str(folder)
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # for a dozen processes
        self.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        self.state = folder / "environment.json"
        self.printed, self.failed = "", []

    @property
    def folder(self):
        return Path(self.environment["PWD"])

    def follow(self, language, text):
        overlay = self.folder / "tools.yaml"
        if language == "text":
            parts = map(re.escape, text.strip().split("    ...\n"))
            assert re.search(".*".join(parts), self.printed, re.DOTALL), self.printed
        elif language == "diff":
            lines = text.splitlines(keepends=True)
            old, new = ("".join(x[1:] for x in lines if x[0] == sign) for sign in "-+")
            assert old in overlay.read_text()
            overlay.write_text(overlay.read_text().replace(old, new))
        elif name := re.match(r"# (\S+)\n", text):
            (self.folder / name[1]).write_text(text)
        elif language == "yaml":
            overlay.write_text(overlay.read_text() + text)
        elif text.endswith("console &\n"):
            self.approve_in_the_console(shlex.split(text)[2:-1])
        else:
            self.run(text)

    def run(self, commands):
        save = shlex.join(["python", "-c", SAVE_STATE, str(self.state)])
        shell = subprocess.run(
            [needs.program("sh"), "-ec", commands + save],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.printed = shell.stdout
        self.environment = json.loads(self.state.read_text())
        if shell.returncode:
            self.failed.append((commands.splitlines()[-1], shell.returncode))

    def approve_in_the_console(self, module):
        with (
            serving([*module, "--port", "0"], self.folder, **self.environment) as link,
            Browser(base_url=link.partition("sign-in")[0]) as person,
        ):
            waiting = person.open(link)
            assert re.search(r'page shows "(.*?)"', PAGE)[1] in waiting.text
            assert "Nothing is waiting" in person.press(waiting, "Approve").text


def completion(**message):
    return Reply({"choices": [{"message": {"role": "assistant", **message}}]})


def test_each_step_does_what_the_page_says(tmp_path, api):
    needs.program("git")
    clone = tmp_path / "toolcharter"
    (clone / "specs").mkdir(parents=True)
    shutil.copy(ROOT / "specs" / "shop.openapi.yaml", clone / "specs")
    author = tmp_path / "gitconfig"
    author.write_text("[user]\nname = test\nemail = test@example.invalid\n")
    arguments = json.dumps({"order_id": "ord_1001", "amount": 1900})
    refund = {"name": "refund_order", "arguments": arguments}
    api.queue(
        completion(tool_calls=[{"id": "1", "type": "function", "function": refund}]),
        completion(content="Only $18 is left."),
    )

    with Shop() as shop:
        reader = Reader(
            clone,
            SUPPORT_TOOLS_BASE_URL=shop.url,
            OPENAI_BASE_URL=api.url,
            OPENAI_API_KEY="none",
            MODEL="scripted",
            GIT_CONFIG_GLOBAL=str(author),
        )
        for language, text in BLOCKS:
            reader.follow(language, text)

    assert shop.effects == [
        {"refunded": "ord_1001", "amount": 2500},
        {"refunded": "ord_1004", "amount": 1500},  # while the rule was only observed
    ]
    assert "over_paid" in api.requests[1].json["messages"][-1]["content"]
    refused = [re.search(r"call|check|diff|$", line)[0] for line, _ in reader.failed]
    assert refused == ["call", "call", "check", "diff"]
    assert {status for _, status in reader.failed} == {1}
