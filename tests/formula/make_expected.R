# Writes design.csv, and in model_matrices.txt what R and lme4 make of it. Run it in this folder.
# A formula's line is followed by one for each column of fixed effects, with its name and the sum of
# its elements times the roots of their row numbers, and by one for each random term.
set.seed(1)
n <- 60
data <- data.frame(
  y = round(rnorm(n), 2), x = round(runif(n, 1, 5), 2), z = round(rnorm(n), 2),
  k = sample(c(-1, 0.5, 2, 10), n, TRUE), a = sample(c("p", "q", "r"), n, TRUE),
  b = sample(c("u", "v"), n, TRUE), c = sample(c("m", "n"), n, TRUE), t = rnorm(n) > 0,
  g = sample(1:12, n, TRUE), h = sample(c("i", "j", "k"), n, TRUE),
  "dose (mg)" = sample(1:9, n, TRUE), check.names = FALSE)
write.csv(data, "design.csv", row.names = FALSE)

sides <- c(
  "1", "x", "x - 1", "0 + x", "-1 + x + 1", "x + 0 - 0", "a", "0 + a", "0 + a + b", "0 + x + b + a",
  "a:b", "0 + a:b", "a * b", "0 + a * b", "b:a + a", "a:b + b", "x:a", "x + x:a", "0 + x:a",
  "0 + x:a + x", "0 + x * a", "a + a:x", "x:z + a + z", "a * b * c", "a * b * x - a:b",
  "a * b * c - a:b:c", "a:b:c + a:b", "a:b + a:c", "a:x + b:x", "a:b:x + a:c:z + x", "a/b", "a/b/c",
  "a/x", "(a + b)/c", "a/(b + x)", "(x + z) * (a + b)", "(x + z):(a + b)", "(a + b + x)^2",
  "(x + z + b + c)^3", "(a + b + c)^2 - a:b", "(x * z + a)^2", "x + z - x + x", "x - (z - x)",
  "x * a/b", "(1 + x) * z", "x:x + x", "t", "0 + t", "t * x", "factor(k)", "factor(g) + as.factor(b)",
  "k + factor(k)", "relevel(factor(a), ref = \"q\")", "scale(x) * b", "scale(x, scale = FALSE)",
  "scale(x, center = FALSE)", "log(x) + sqrt(x) + exp(z)", "log(x, 2) + log1p(x) + abs(z)",
  "x + I(x^2) + I(x * z - 2/x)", "I(-x^2) + I(2^-z) + I(x - z - 1) + I(x/2/k)",
  "I((x - mean(x))/sd(x))", "I(x > 3) * z", "I(a == \"q\") + I(!t & z < 0 | x >= 4)",
  "I(t * x)", "poly(x, 3)", "poly(x, 2) * b", "`dose (mg)` * b + log(`dose (mg)`)",
  "x + I(2 * x) + z", "x + z + I(x - z + 1) + a", "a + I(a == \"r\") + x", "x + offset(log(x)) + z",
  "x + (1 | g)", "(x | g)", "0 + x + (0 + x | g)", "(1 + x + z || g)", "(x - 1 || g) + (1 | h)",
  "(a | g)", "(0 + a | g)", "(x * b | g)", "(a || g)", "(1 | h/g)", "(x | h/b/c)", "(1 | g:h) + a",
  "(x || h/b)", "(1 | g) + (1 | h) + z:x + x + z")

renamed <- function(text) gsub("(Intercept)", "intercept", text, fixed = TRUE)
lines <- character()
for (side in sides) {
  formula <- as.formula(paste("y ~", side))
  # lme4 would take the "or" within I() for a bar too.
  bars <- if (grepl("[|] [gh]", side)) lme4::findbars(formula)
  x <- model.matrix(if (is.null(bars)) formula else lme4::nobars(formula), data)
  decomposition <- qr(x, tol = 1e-7)
  x <- x[, sort(decomposition$pivot[seq_len(decomposition$rank)]), drop = FALSE]
  lines <- c(lines, paste("y ~", side),
             sprintf("  %.12g %s", colSums(x * sqrt(1:n)), colnames(x)))
  random <- character()
  for (bar in bars) {
    columns <- colnames(model.matrix(as.formula(call("~", bar[[2]])), data))
    groups <- nrow(unique(data[all.vars(bar[[3]])]))
    random <- c(random, sprintf("| %s in %d", paste(columns, collapse = ", "), groups))
  }
  lines <- c(lines, sort(renamed(random), method = "radix"))
}
writeLines(renamed(lines), "model_matrices.txt")
