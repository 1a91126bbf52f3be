"""From a folder to a proposed study."""
