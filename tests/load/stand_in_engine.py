"""Takes the place of `docker`: it notes each command, and runs the container's as a local process on loopback."""

import json
import os
import sys
from pathlib import Path

folder, *words = sys.argv[1:]
container = Path(folder, "container.json")
with Path(folder, "commands").open("a") as commands:
    print(json.dumps(words), file=commands)

if words[0] == "create":
    options = dict(word.split("=", 1) for word in words[: words.index("yukta")] if word.startswith("--"))
    command = [word for word in words[words.index("yukta") :] if not word.startswith("--host")]
    command += [f"--port={options['--publish'].split(':')[1]}", f"--data-dir={folder}/data"]
    container.write_text(json.dumps([command, {options["--env"]: os.environ[options["--env"]]}]))
    print("the-container")
elif words[0] == "start":
    command, env = json.loads(container.read_text())
    os.execve(sys.executable, [sys.executable, "-m", *command], os.environ | env)
