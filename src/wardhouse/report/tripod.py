"""The 27 items of TRIPOD+AI (Collins et al., BMJ 2024), in our own short words, against what a manuscript holds."""

from wardhouse.report.blocks import Table
from wardhouse.report.results import Results

# In the checklist's order: its topic, the sections that speak of it, and what only the author knows.
ITEMS: list[tuple[str, tuple[str, ...], str]] = [
    (
        "Title",
        (),
        "A title that names the population and the outcome, and says that a model was developed or evaluated.",
    ),
    ("Abstract", ("answer",), "The abstract itself."),
    (
        "Background",
        (),
        "The clinical need, existing models, who would use this one and when, and known inequalities.",
    ),
    ("Objectives", (), "The study's aims."),
    ("Data", (), "Where the data come from, why they suit, and their dates."),
    (
        "Participants",
        ("methods", "flow"),
        "The setting, the number and place of centres, and any treatment received.",
    ),
    (
        "Data preparation",
        ("methods",),
        "Whatever was done before the extract, your own dbt models included.",
    ),
    (
        "Outcome",
        ("methods", "definitions"),
        "How and when it was assessed, by whom, and whether blind to the predictors.",
    ),
    (
        "Predictors",
        ("methods", "definitions"),
        "Why these were chosen, and how, when and by whom each was measured.",
    ),
    ("Sample size", ("methods", "limits"), "How the study's size came about."),
    ("Missing data", ("methods", "missing"), "Why values were missing."),
    (
        "Analytical methods",
        ("methods",),
        "Why these kinds of model, and any earlier analyses of the same data.",
    ),
    (
        "Class imbalance",
        ("methods",),
        "Whether the extract was sampled or balanced before it came here.",
    ),
    ("Fairness", (), "Which groups matter here, and what was done to treat them fairly."),
    ("Model output", ("formula", "workload"), "Why any cut-off was chosen."),
    (
        "Training against evaluation",
        ("methods",),
        "How the two sets of patients differ in setting and definitions.",
    ),
    ("Ethical approval", (), "The approving body, and consent or its waiver."),
    (
        "Open science",
        (),
        "Funding, conflicts of interest, protocol, registration, and access to data and code.",
    ),
    ("Patient and public involvement", (), "What there was, or that there was none."),
    (
        "Participants (results)",
        ("flow", "patients", "follow_up"),
        "Key dates, and characteristics that are not predictors.",
    ),
    ("Model development", ("answer", "choice"), ""),
    (
        "Model specification",
        ("formula",),
        "Any limits on its use, and `model.json` where no formula is printed.",
    ),
    ("Model performance", ("performance", "workload"), ""),
    ("Model updating", ("service",), "Any updating that was done elsewhere."),
    ("Interpretation", (), "What the results mean, beside earlier studies."),
    ("Limitations", ("limits",), "Those of the data's source and of the design."),
    (
        "Usability",
        (),
        "How poor or absent inputs are handled in care, what users must know, and the next steps.",
    ),
]


def checklist(results: Results, titles: dict[str, str]) -> Table:
    """`titles` has those of the sections that this study has."""
    titles = titles | {"answer": "Summary", "limits": "Limitations"}
    rows = []
    for number, (topic, sections, to_add) in enumerate(ITEMS, 1):
        if topic == "Fairness" and (results.settings.subgroups or results.settings.site):
            sections = ("workload",)
        here = "; ".join(titles[name] for name in sections if name in titles)
        rows.append([f"{number}. {topic}", here or "Nothing", to_add or "Nothing"])
    caption = "Check each against the published checklist (Collins et al., BMJ 2024), which divides many into parts."
    return Table(caption, ["Item", "Covered in", "You must add"], rows, 3)
