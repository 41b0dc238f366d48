"""`wardhouse export`: what may leave the hospital: a study's model as a file, and a manuscript."""

from pathlib import Path

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.errors import StudyError, nearest
from wardhouse.modelling.learner import Row
from wardhouse.report import manuscript
from wardhouse.report.results import Results
from wardhouse.report.subjects import PublishedStudy
from wardhouse.service import choice, versions
from wardhouse.service.exchange import ModelFile
from wardhouse.store.marts import open_marts


def export(study: str, directory: str, model: str | None) -> None:
    name, folder = study.split(".")[-1], Path(directory)
    if any((folder / file).exists() for file in (*manuscript.FILES, "model.json")):
        raise StudyError(
            f"{folder} holds an earlier export, which someone may have edited. Name another folder."
        )
    warehouse = environment.warehouse(project.find())
    with open_marts(warehouse) as marts:
        studies = PublishedStudy.all_in(marts, warehouse)
        if name not in studies:
            raise StudyError(f"no study `{name}` has been published.{nearest(name, studies)}")
        published = studies[name]
        subject = (
            published.latest_fit(_named(published, model)) if model else published.in_service()
        )
        with published.results(subject) as results:
            manuscript.save(results, folder)
            print(f"Wrote {', '.join(manuscript.FILES)} and figures/ in {folder}.")
            try:
                file = _model_file(results, is_named=bool(model))
            except StudyError as error:
                raise StudyError(f"there is no model.json: {error}") from None
    (folder / "model.json").write_text(file.to_json(), encoding="utf-8")
    about = file.provenance
    print(
        f"Wrote {folder / 'model.json'}: version {about.version} of {about.model}. Its verdict is: {about.verdict}."
    )


def _named(study: PublishedStudy, model: str) -> Row:
    """Of the latest fit."""
    rows = study.rows("stored_models", f"model_version = {study.latest.version}")
    candidates = [versions.candidate_of(row, study.latest.block) for row in rows]
    return rows[candidates.index(choice.named(model, candidates))]


def _model_file(results: Results, *, is_named: bool) -> ModelFile:
    if is_named or results.served:
        return results.disclosed.model_file(results.lead)
    if results.service and results.service["model"]:
        raise StudyError(
            "the version in service was pruned, so it cannot be checked that it gives no count away. "
            "Name one of the latest fit with --model."
        )
    raise StudyError("no model is in service. Name one with --model.")
