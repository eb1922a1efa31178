"""The Pseudoprogression module's parts: the editor for the drawing, the figures, and the views."""
