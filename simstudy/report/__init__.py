"""From stored replications to measures, tables, figures and a page. It reads the store only."""
