"""Keeps a library that Harbor imports from fetching its price list."""

import os

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
