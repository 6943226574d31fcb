# Targets for trying, testing and linting the extension; docs/testing.md describes them.
