# Writes disco_data.csv and disco_answers.csv: Rscript make_disco.R
library(energy)
set.seed(1)
group <- rep(c("a", "b", "c", "d"), c(5, 11, 17, 7))
data <- data.frame(group, x = round(rexp(40) + (group == "b"), 1),
                   y = round(rnorm(40, sd = 1 + (group == "c")), 3), z = round(runif(40), 3))
write.csv(data, "disco_data.csv", row.names = FALSE)
cases <- expand.grid(columns = c("x", "xyz"), exponent = c(0.3, 1, 1.5, 2), stringsAsFactors = FALSE)
answers <- t(mapply(function(columns, exponent) {
  fit <- disco(as.matrix(data[strsplit(columns, "")[[1]]]), factor(group), index = exponent, R = 0)
  c(between = fit$between[[1]], within = fit$within[[1]], statistic = fit$statistic[[1]])
}, cases$columns, cases$exponent, USE.NAMES = FALSE))
write.csv(cbind(cases, answers), "disco_answers.csv", row.names = FALSE)
