"""Programs around the plugin that are not installed with it."""
