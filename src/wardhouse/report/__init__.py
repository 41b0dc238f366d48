"""An HTML report for each study, drawn from the published marts alone."""
