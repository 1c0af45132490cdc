"""The `aba` command of the wheel, and `python -m aba`."""

import os
import sys

from ._errors import SetupError
from ._runtime import get_program_command, get_program_environment

_USAGE_EXIT_CODE = 2


def main() -> None:
    try:
        command = get_program_command(*sys.argv[1:])
        os.execve(command[0], command, get_program_environment())
    except (SetupError, OSError) as error:
        print(f"aba: {error}", file=sys.stderr)
        sys.exit(_USAGE_EXIT_CODE)


if __name__ == "__main__":
    main()
