"""Other people's files, which stay out of the project and are found through the environment."""

import os
from pathlib import Path

import pytest


def folder(variable):
    return Path(os.environ[variable]) if os.environ.get(variable) else None


def required_folder(variable):
    return folder(variable) or pytest.skip(f"{variable} is not set")
