# Writes figures.json, which the tests read so that they need no R.
# From the repository's root: Rscript tests/reference/figures.R
suppressMessages({library(brglm2); library(glmnet); library(mice); library(rms); library(survival)})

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

jsonlite::write_json(list(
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
