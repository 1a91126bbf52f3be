"""The dashboard's Data step: from a folder to a loaded study."""
