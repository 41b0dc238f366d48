# Writes small.sas7bdat, with haven 2.5.1. No Python library writes that format.
haven::write_sas(
  data.frame(
    id = c("007", "8"),
    dose = c(1.5, 0),
    seen = as.Date(c("2025-02-01", NA)),
    left = as.POSIXct(c("2025-02-01 09:30:00", NA), tz = "UTC")
  ),
  "small.sas7bdat"
)
