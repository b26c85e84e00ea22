"""Interfaces as data: the catalog of what code may render, the validated tree, and patches to that tree."""

from forerun.ui.catalog import UI, Component
from forerun.ui.controller import UiController
from forerun.ui.errors import ActionError, ViewError
from forerun.ui.patches import Patch, diff
from forerun.ui.props import ImageURL, LinkURL

__all__ = ["UI", "ActionError", "Component", "ImageURL", "LinkURL", "Patch", "UiController", "ViewError", "diff"]
