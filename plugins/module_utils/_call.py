# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What is known of the controller's call that this process answers."""


class Call:
    # The zipapp that this code arrived in, which is also the runner.
    bundle = b""
    # Where the connection started Python. A module takes its relative paths from there.
    folder = ""
    # The file in which the board keeps that code compiled, if it does.
    kept_in = ""
