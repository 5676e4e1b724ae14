"""Opens a report in NVIDIA's own GUI, on a virtual screen and with no network, and reads what it draws.

conda-forge's ncu-ui holds the timeline of Nsight Systems.
"""

import os
import re
import shutil
import signal
import subprocess
import time

from ..lab.cache import UnavailableError

PROGRAMS = {"Xvfb": "xvfb", "xdotool": "xdotool", "import": "imagemagick", "tesseract": "tesseract-ocr"}
_PATIENCE_S = 90


def words_shown(builds, report, folder, wanted):
    """The words on the screen, once the wanted ones are there or the time is up."""
    if missing := [package for program, package in PROGRAMS.items() if not shutil.which(program)]:
        raise UnavailableError(f"the GUI needs {', '.join(missing)}, and the libraries of Mesa and of Qt's X11 plugin")
    folder.mkdir()
    gui = next(builds.ncu_tree("2026.1").glob("host/linux-desktop-*/ncu-ui"))
    screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1600x1000x24"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "DISPLAY": f":{server.stdout.readline().strip()}",
        }
        command = ["unshare", "--net", gui, shutil.copy(report, folder)]
        process = subprocess.Popen(command, env=env | {"NV_AGORA_FORCE_BREAKPAD": "-1"}, start_new_session=True)
        try:
            return _watch(folder, env, wanted)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            server.terminate()


def _watch(folder, env, wanted):
    deadline, words = time.monotonic() + _PATIENCE_S, set()
    while not wanted <= words and time.monotonic() < deadline:
        time.sleep(5)
        picture = folder / "screen.png"
        dark_on_light = ["-resize", "200%", "-colorspace", "Gray", "-negate", "-threshold", "45%"]
        subprocess.run(["import", "-window", "root", picture], env=env, check=True)
        subprocess.run(["mogrify", *dark_on_light, picture], check=True)
        read = ["tesseract", picture, "-", "--psm", "11"]
        text = subprocess.run(read, env=env | {"OMP_THREAD_LIMIT": "1"}, check=True, capture_output=True, text=True)
        words = set(re.findall(r"\w+", text.stdout))
        if "usage" in words:
            # No, to its question on usage data.
            subprocess.run(["xdotool", "mousemove", "815", "451", "click", "1"], env=env, check=True)
    return words
