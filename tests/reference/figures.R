# Writes figures.json, which the tests read so that they need no R.
# From the repository's root: Rscript tests/reference/figures.R
suppressMessages({library(brglm2); library(glmnet); library(mice); library(pROC); library(rms); library(survival)})

support <- read.csv("seeds/heart_failure_survival.csv")
support <- subset(support, hospdead == 0)
factors <- c("age", "num.co", "scoma", "meanbp", "hrt", "resp", "temp", "crea", "sod", "adlsc")
support <- support[complete.cases(support[factors]), ]
days <- pmax(support$d.time - support$slos, 0.5)
x <- as.matrix(support[factors])

lasso <- glmnet(x, support$death, family = "poisson", offset = log(days), nlambda = 20,
                lambda.min.ratio = 0.05, thresh = 1e-14)
lasso <- glmnet(x, support$death, family = "poisson", offset = log(days), thresh = 1e-14,
                lambda = lasso$lambda[1] * 0.05^((0:19) / 19))

# Rounded ages and months give ties in both score and time.
months <- ceiling(days / 30)
score <- round(support$age)
fold <- support$sno %% 4
whole <- concordance(Surv(months, support$death) ~ score, reverse = TRUE)
within <- concordance(Surv(months, support$death) ~ score + strata(fold), reverse = TRUE)

heart <- read.csv("seeds/angiography.csv")
heart <- heart[complete.cases(heart[c("age", "thalch", "oldpeak")]), ]
y <- as.integer(heart$num > 0)
risk <- plogis(1 + 0.03 * heart$age - 0.02 * heart$thalch + 0.9 * heart$oldpeak)
calibration <- val.prob(risk, y, pl = FALSE)
line <- lrm(y ~ qlogis(risk))
shift <- glm(y ~ offset(qlogis(risk)), family = binomial, control = list(epsilon = 1e-12))
straight <- glm(y ~ age + thalch + oldpeak, binomial, heart, control = list(epsilon = 1e-12))
bent <- update(straight, . ~ . - age + rcs(age, c(35, 50, 58, 70)))

liver <- read.csv("seeds/varices.csv", na.strings = "?")
liver <- liver[complete.cases(liver[c("varices", "bilirubin", "antivirals")]), ]
firth <- glm(I(varices == 1) ~ bilirubin + I(antivirals == 1), binomial, liver, method = "brglmFit",
             type = "MPL_Jeffreys", epsilon = 1e-12, maxit = 1000)

pooled <- pool.scalar(c(0.9, 1.1, 1.3, 0.8, 1.0), c(0.04, 0.05, 0.045, 0.05, 0.042), n = 50, k = 3)

# Splines, on numbers that are heaped at 0, and few.
heart$y <- y
curved <- lrm(y ~ rcs(age, 4) * sex + rcs(oldpeak, 3) + rcs(thalch), heart, eps = 1e-12, tol = 1e-14)
joint <- anova(curved)
draws <- list(few = heart$thalch[1:40], heaped = pmax(heart$oldpeak, 0), capped = pmin(heart$age, 65))
typical <- data.frame(age = c(40, 70), thalch = mean(heart$thalch), oldpeak = mean(heart$oldpeak))
on_line <- predict(straight, typical, se.fit = TRUE)

# Cox, with many ties; then by person; then with a competing event.
support$days <- days
cox <- coxph(Surv(days, death) ~ age + crea + sod + ca, transform(support, ca = relevel(factor(ca), "no")),
             control = coxph.control(eps = 1e-11, toler.chol = 1e-13), model = TRUE)
paired <- coxph(Surv(months, death) ~ age + crea, support, cluster = sno %/% 40)
at_means <- data.frame(age = mean(support$age), crea = mean(support$crea), sod = mean(support$sod), ca = "yes")
curve <- summary(survfit(cox, at_means, conf.type = "log-log"), times = c(30, 365))
trial <- subset(read.csv("seeds/rehospitalisation.csv"), entry == 0)
trial$days <- ifelse(trial$status > 0, pmax(trial$time * 365.25, 0.5), trial$time * 365.25)
causes <- coxph(Surv(days, factor(status)) ~ trt, trial, id = id, ties = "efron")
steps <- sapply(1:2, function(cause) {
  own <- coxph(Surv(days, status == cause) ~ trt, trial)
  diff(c(0, summary(survfit(own, data.frame(trt = 1)), times = sort(unique(trial$days)))$cumhaz))
})
either <- pmax(rowSums(steps), 1e-300)
incidence <- cumsum(exp(either - cumsum(either)) * steps[, 1] / either * (1 - exp(-either)))

# Ranking at a horizon, and where death competes.
censoring <- survfit(Surv(days - 1e-6 * (status > 0), status == 0) ~ 1, trial, timefix = FALSE)
known <- subset(trial, status > 0 | days >= 365)
followed <- stepfun(censoring$time, c(1, censoring$surv))(pmin(known$days, 365) - 1e-7)
at_a_year <- concordance(I(1 * (status == 1 & days <= 365)) ~ I(id %% 7), known, weights = 1 / followed)
outlasting <- concordance(Surv(ifelse(status == 2, 1e6, days), status == 1) ~ I(id %% 7), trial, reverse = TRUE)

# A fixed equation against a points score, which some patients lack.
points <- ifelse(heart$id %% 10 == 0, NA, (heart$age >= 55) + (heart$sex == "Male") + (heart$oldpeak >= 1))
both <- !is.na(points)
tied <- signif(risk, 12)  # equal sums may differ in their last digits
curves <- lapply(list(tied, points), function(x) roc(y[both], x[both], direction = "<", quiet = TRUE))
delong <- roc.test(curves[[1]], curves[[2]], method = "delong", paired = TRUE)

jsonlite::write_json(list(
  existing = list(auc = as.numeric(ci.auc(roc(y, tied, direction = "<", quiet = TRUE))), both = unname(delong$estimate),
                  z = unname(delong$statistic), p_value = delong$p.value, interval = as.numeric(delong$conf.int)),
  splines = list(log_likelihood = as.numeric(logLik(curved)), knots = curved$Design$parms[c("age", "oldpeak", "thalch")],
                 age = unname(coef(curved)[2:4]), age_errors = unname(sqrt(diag(vcov(curved)))[2:4]),
                 tests = unname(joint[c(1, 3, 6, 7, 8, 9), 1:2]), test_names = rownames(joint)[c(1, 3, 6, 7, 8, 9)],
                 other_knots = lapply(draws, function(x) lapply(3:7, function(k) rcspline.eval(x, nk = k, knots.only = TRUE)))),
  effect = lapply(c(0, -1, 1), function(side) unname(plogis(on_line$fit + side * qnorm(0.975) * on_line$se.fit))),
  cox = list(estimates = unname(coef(cox)), errors = unname(sqrt(diag(vcov(cox)))), log_likelihood = cox$loglik[2],
             trends = unname(cox.zph(cox)$table[, 1:2]), by_person = unname(sqrt(diag(vcov(paired)))),
             risks = 1 - cbind(curve$surv, curve$upper, curve$lower), treatment = unname(coef(causes)),
             incidence = incidence[findInterval(c(30, 90, 365), sort(unique(trial$days)))]),
  timed_ranking = list(at_a_year = at_a_year$concordance, competing = outlasting$concordance),
  glmnet = list(factors = factors, lambda = lasso$lambda, intercept = unname(lasso$a0),
                weights = t(as.matrix(lasso$beta))),
  concordance = list(whole = c(whole$concordance, sqrt(whole$var)),
                     within = c(within$concordance, sqrt(within$var))),
  calibration = list(intercept = calibration[["Intercept"]], slope = calibration[["Slope"]],
                     brier = calibration[["Brier"]], errors = unname(sqrt(diag(vcov(line)))),
                     in_the_large = unname(c(coef(shift), sqrt(vcov(shift))))),
  linearity_p = anova(straight, bent, test = "Rao")[2, "Pr(>Chi)"],
  inflation = unname(vif(lm(y ~ age + thalch + oldpeak, heart))),
  firth = unname(coef(firth)),
  pooled = list(estimate = pooled$qbar, variance = pooled$t, df = pooled$df),
  fisher = list(
    two_levels = fisher.test(cbind(c(1, 9), c(11, 3)))$p.value,
    five_levels = fisher.test(cbind(c(0, 3, 7, 1, 12), c(4, 20, 9, 1, 60)))$p.value),
  welch_p = t.test(heart$age[y == 1], heart$age[y == 0])$p.value
), "tests/reference/figures.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)
