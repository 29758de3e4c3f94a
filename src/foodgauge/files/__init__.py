"""Photos, sheets and recipes in; tables out."""
