# Rscript describe.R LOAD.R FILE SEED ANSWER: write what the planner must know of a user's file.
# Each line of the answer is a kind of fact and its texts, which are in hex so that none is quoted.
local(envir = new.env(parent = baseenv()), {
  given <- commandArgs(trailingOnly = TRUE)
  sys.source(given[1], environment(), keep.source = FALSE)
  loaded <- load_file(given[2], as.integer(given[3]))

  answer <- file(given[4], "w")
  hex <- function(text) paste(charToRaw(enc2utf8(text)), collapse = "")
  say <- function(...) writeLines(paste(vapply(c(...), hex, ""), collapse = ","), answer)
  for (line in loaded$problem) say("problem", line)
  for (path in names(loaded$code)) say("code", path, loaded$code[[path]])
  for (text in loaded$texts) say("text", text)
  for (package in loaded$packages) say("package", package)
  for (name in sort(as.character(names(loaded$home)))) {
    if (is.function(value <- loaded$home[[name]])) {
      defaults <- vapply(as.list(formals(args(value))), function(x) deparse(x)[1], "")
      say("function", name, rbind(names(defaults), defaults))
    }
  }
  say("end")
  close(answer)
})
