"""Imports what Salt's state system does."""

import jinja2
import markupsafe
import requests

__all__ = ["jinja2", "markupsafe", "requests"]
