"""The HTML report, and the drawing of one trip in a notebook. Needs the extra `report`."""
