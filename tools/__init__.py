"""Builds the extension and runs it in throwaway servers. See docs/development.md."""
