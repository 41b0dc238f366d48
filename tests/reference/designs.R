# Writes designs.json: surveys, late entry and pooled sites. The designs are made up from the examples' ids.
# From the repository's root: Rscript tests/reference/designs.R
suppressMessages({library(metafor); library(survey); library(survival)})

people <- transform(read.csv("seeds/hypertension.csv"),
  w = 1 + SEQN %% 7 * RIDAGEYR / 20, stratum = SEQN %% 5, psu = (SEQN %/% 5) %% 4,
  y = as.integer(BPXSY1 >= 140), female = RIAGENDR == 2)
by_design <- function(ids, strata = NULL) {
  whole <- svydesign(ids, strata = strata, weights = ~w, data = people, nest = TRUE)
  # This leaves one cluster empty.
  part <- subset(whole, RIDAGEYR >= 18 & !(stratum == 1 & psu == 2) & !is.na(y) & !is.na(BMXBMI))
  fit <- svyglm(y ~ RIDAGEYR + female + BMXBMI, part, family = quasibinomial, epsilon = 1e-14, maxit = 50)
  cases <- subset(part, y == 1)
  list(estimate = unname(coef(fit)), std_error = unname(SE(fit)), ci_lower = unname(confint(fit)[, 1]),
       p_value = unname(coef(summary(fit))[, 4]), prevalence = unname(coef(svymean(~y, part))),
       mean_bmi = unname(coef(svymean(~BMXBMI, cases))), sd_bmi = sqrt(unname(coef(svyvar(~BMXBMI, cases)))),
       share_female = unname(coef(svymean(~female, cases))[2]))
}

stays <- subset(read.csv("seeds/heart_failure_survival.csv"), hospdead == 0 & d.time > slos)
stays$entry <- ifelse(stays$sno %% 3 == 0, 0, ifelse(stays$sno %% 3 == 1, stays$slos, stays$d.time %/% 2))
follow_up <- Surv(entry, d.time, death) ~ age + num.co
cox <- coxph(follow_up, stays, control = coxph.control(eps = 1e-11))
curve <- summary(survfit(update(follow_up, . ~ 1), stays), times = c(30, 365))
pieces <- survSplit(follow_up, stays, cut = c(30, 365), episode = "piece")
rate <- function(terms) unname(tail(coef(glm(
  update(death ~ age + num.co + offset(log(d.time - entry)), terms), poisson, pieces, epsilon = 1e-13)), 2))
ranking <- concordance(cox)
late <- list(
  estimate = unname(coef(cox)), std_error = unname(sqrt(diag(vcov(cox)))),
  proportional = unname(cox.zph(cox)$table[, "chisq"]), concordance = ranking$concordance,
  concordance_error = sqrt(ranking$var), incidence = 1 - curve$surv, n_at_risk = curve$n.risk,
  risk = 1 - summary(survfit(cox, data.frame(age = 70, num.co = 2)), times = c(30, 365))$surv,
  log_rate = rate(. ~ .), piecewise_rate = rate(. ~ factor(piece) + .))

pooled <- function(yi, vi) {
  fit <- rma(yi, vi, test = "knha", control = list(threshold = 1e-13, maxiter = 1e4))
  list(yi = yi, vi = vi, expected = with(predict(fit), c(pred, ci.lb, ci.ub, pi.lb, pi.ub, sqrt(fit$tau2))))
}

jsonlite::write_json(list(
  surveys = list(weights = by_design(~1), strata = by_design(~1, ~stratum), clusters = by_design(~psu, ~stratum)),
  late_entry = late,
  sites = list(pooled(c(0.9, 1.4, 0.7, 1.1, 1.8, 1.0), c(0.02, 0.05, 0.01, 0.08, 0.04, 0.03)),
               pooled(c(1.0, 1.1, 0.9, 1.05, 0.97), c(0.02, 0.05, 0.03, 0.08, 0.04)))
), "tests/reference/designs.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
