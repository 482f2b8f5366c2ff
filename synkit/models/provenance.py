"""The sources of a design model's values, as the `source` column of ``model.csv`` names them."""

USER_SPECIFIED = "given"
DEFAULT = "default"
FROM_PILOT = "estimated from [pilot]"
FROM_NETWORK = "selected from [network]"
FROM_READINGS = "fitted to the readings so far"
FROM_DRUGS = "from the doses, ic50 and slope"
