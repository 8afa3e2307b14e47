"""Prompt files, and loading and rendering them."""

from trueup.prompts.fences import FENCE_RULE, fence, plain
from trueup.prompts.files import RUBRICS, load, starter
from trueup.prompts.template import Layout, lay_out

__all__ = ["FENCE_RULE", "RUBRICS", "Layout", "fence", "lay_out", "load", "plain", "starter"]
