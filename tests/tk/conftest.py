from tests.toolkits.fixtures import *  # noqa: F403
