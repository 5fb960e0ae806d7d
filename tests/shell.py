"""Commands as a user types them."""

import subprocess

from servers import with_programs


def shell(command, succeeds=True):
    done = subprocess.run(
        command, shell=True, env=with_programs(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def commit(folder="."):
    shell(f"cd '{folder}' && git add -A && git -c user.name=t -c user.email=t@t commit -qm study")
