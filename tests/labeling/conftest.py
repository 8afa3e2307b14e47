from support.browser import page  # noqa: F401
from support.studio import studio  # noqa: F401
