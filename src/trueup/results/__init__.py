"""What a study's commands return. `report` describes each result as a page."""
