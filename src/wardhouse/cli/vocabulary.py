"""What a column's name, or a level's, suggests to `wardhouse add`.

Each pattern is matched against a name's words, in lower case with a space between them.
"""

from wardhouse.names import Words, words_of
from wardhouse.spec.variables import YES_NO

ID = Words(
    "ids?|seqn|mrn|sno|u?uid|identifier|patid|pid|u?subjid|patientid|caseid|nbr"
    "|^((patient|subject|case|record|encounter|row|no|number|nr|index|column) ?)+1?$"
)
PRIVATE = Words(
    "(sur|fore|first|last)?name|initials|address|street|(tele)?phone|email|postcode|zip(code)?|ssn|nhs"
    "|dob|birth(date)?",
    unless="weight",
)
CLINICIAN = Words(
    "(clinician|doctor|dr|physician|surgeon|provider|prov|consultant|attending|nurse|gp|operator|npi|staff|anaesthetist|anesthesiologist|inv)(id)?",
    unless="specialty|speciality|type|grade|role|visits?|count|n|years|experience",
)
SITE = Words(
    "(site|hospital|hosp|cent(er|re)|facility|clinic|practice|inst) ?(id|code|no|nr|number)?$",
    unless="in|n|to|from",
)
CODE = Words(
    r"ids?|code|cd|type|category|disposition|specialty|icd\d*|(diag|diagnosis|dx|proc) ?\d+|drg|cpt|ward"
    r"|race|ethnic\w*|payer|source|region|marital|religion|language|diagnosis$|^dx$",
    unless="n|num|number|count|duration|time|days|months|years|since|age|at|cd [48]",
)
TEXT = Words("notes?|comments?|remarks|narrative")
LATER = Words(
    "death|died|dead|deceased|mortality|exit|cens(or(ed)?)?|cnsr", unless="family|history"
)
FOLLOW_UP = Words(
    r"^time\w*|^days\w*|\w*days$|\w+day$|\w*follow ?up\w*|futime|^surv\w*"
    r"|^t (stop|end)$|^aval$|^(os|pfs|dfs|rfs|efs|fu) \w+"
)
STAY = Words("los|length of stay|lengthofstay|(time|days) in hospital|hospital days|bed days")
RETURN = Words(r"readm\w*|rehosp\w*|return\w*")
AGE = Words("age|ageyr|ridageyr")
NEVER_ZERO = Words(
    r"[sd]bp|bp|systolic|diastolic|pressure|bmi|height|weight|chol\w*|glucose|pulse|heart rate|hr|spo2|sodium|temp\w*",
    unless="change|loss|gain|diff\\w*|delta|z|score|end|support",
)
# Outcomes whose yes is the absence of the event, and those that are coded both ways in practice.
ABSENCE = Words(
    "cnsr|censored|survived|survivor|alive|living|(event|disease|relapse|progression) ?free|^no event$",
    unless="non|not|donor",
)
EITHER_WAY = Words(r"cens\w*|surv\w*|alive|free", unless="non survivor")
SIGNED = Words(r"excess|change|diff\w*|delta|balance|rass|z")

SAYS_YES = {*YES_NO[True], "positive", "pos", "present", "dead", "died", "case", "abnormal"}
SAYS_NO = {*YES_NO[False], "negative", "neg", "absent", "alive", "control", "normal", "none"}
# REDCap's codes for a missing value. The second set are also ordinary abbreviations.
NO_ANSWERS = {"UNK", "NASK", "ASKU", "NAVU"}
NO_NUMBERS = {"NI", "INV", "NAV", "MSK", "NP", "QS", "QI", "TRC", "UNC", "DER", "OTH"}


def says(level: str) -> bool | None:
    """Whether a level means yes or no, if it plainly means either."""
    words = set(words_of(level))
    is_yes, is_no = words <= SAYS_YES, words <= SAYS_NO
    return None if is_yes == is_no else is_yes
