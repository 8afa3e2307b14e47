"""Settings, and the steps that join the other packages. `study.study.Study` gathers the steps."""
