"""The steps of a build that Python takes. `nodes` is where the dbt models in python_models/ enter."""
