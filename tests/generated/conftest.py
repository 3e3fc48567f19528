from importlib import import_module
from pkgutil import walk_packages

import snapval

# Hypothesis seeds its draws with constants from whichever modules are loaded. With all of them loaded, the examples
# do not depend on which tests ran earlier.
for module in walk_packages(snapval.__path__, "snapval."):
    if not module.name.endswith("__main__"):
        import_module(module.name)
