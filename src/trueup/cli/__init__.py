"""The command line: thin commands over the study's steps."""

import sys

from trueup.cli.app import app
from trueup.cli.output import fail
from trueup.core.errors import TrueupError


def main() -> None:
    try:
        app(prog_name="trueup")
    except TrueupError as error:
        fail(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        fail(f"{error.filename or 'trueup'}: {error.strerror or error}. Mend that and try again.")
        sys.exit(1)
