# Run a user's file, and read its code. The planner and the workers both do this.

# Gives the file's own environment, the parsed code of each file that it reaches, the texts and
# packages that they name, and the problem that stopped it, if any.
load_file <- function(path, seed) {
  shims <- new.env(parent = globalenv())
  home <- new.env(parent = shims)
  sourced <- character()
  # What a file sources is its own, so two files may each have a helper of one name.
  shims$source <- function(file, local = FALSE, ..., keep.source = TRUE) {
    if (is.character(file) && file.exists(file)) sourced <<- union(sourced, normalizePath(file))
    if (is.logical(local)) local <- if (local) parent.frame() else home
    base::source(file, local = local, ..., keep.source = keep.source)
  }
  shims$quit <- shims$q <- function(save = "default", status = 0, runLast = TRUE) {
    exit <- list(message = sprintf("quit(status = %d)", as.integer(status)), call = NULL)
    stop(structure(exit, class = c("simstudy_quit", "condition")))
  }
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  problem <- place <- character()
  note_place <- function(condition) place <<- places(sys.calls())
  failed <- function(condition) problem <<- c(conditionMessage(condition), place)
  tryCatch(
    withCallingHandlers(
      {
        code <- parse(path, keep.source = TRUE, encoding = "UTF-8")
        for (i in seq_along(code)) {
          statement <- attr(code, "srcref")[[i]]
          eval(code[[i]], home)
        }
      },
      error = note_place
    ),
    error = failed,
    simstudy_quit = failed
  )
  if (length(problem)) {
    if (exists("statement", inherits = FALSE)) problem <- c(problem, place_of(statement))
    return(list(problem = unique(problem)))
  }
  c(list(home = home, problem = problem), read_code(c(path, sourced)))
}

place_of <- function(srcref) sprintf("  at %s, line %d", utils::getSrcFilename(srcref), srcref[[1]])

# The lines of the user's files that are being run, innermost first.
places <- function(calls) {
  srcrefs <- Filter(Negate(is.null), lapply(rev(utils::tail(calls, 50)), attr, "srcref"))
  unique(vapply(srcrefs, place_of, ""))
}

# A text that names an R file counts as sourced, since a function may source it when it is called.
read_code <- function(paths) {
  code <- list()
  texts <- packages <- character()
  visit <- function(node) {
    if (is.character(node)) texts <<- c(texts, node)
    if (is.call(node) && is.name(node[[1]]) && length(node) > 1) {
      callee <- as.character(node[[1]])
      arguments <- as.list(node)[-1]
      if (callee %in% c("::", ":::", "library", "require", "requireNamespace")) {
        packages <<- c(packages, as.character(arguments[[1]])[1])
      } else if (callee == "file.path" && all(vapply(arguments, is.character, NA))) {
        texts <<- c(texts, paste(arguments, collapse = "/"))
        return()
      }
    }
    if (is.recursive(node)) lapply(as.list(node), visit)
  }
  is_script <- function(x) grepl("[.][Rr]$", x) & utils::file_test("-f", x)
  while (length(paths <- setdiff(paths, names(code)))) {
    parsed <- tryCatch(parse(paths[1], keep.source = FALSE, encoding = "UTF-8"), error = toString)
    exactly <- c("keepInteger", "keepNA", "hexNumeric")
    code[[paths[1]]] <- paste(unlist(lapply(parsed, deparse, control = exactly)), collapse = "\n")
    visit(parsed)
    texts <- unique(texts[!is.na(texts) & nchar(texts, "bytes") < 300 & validUTF8(texts)])
    paths <- c(paths, normalizePath(texts[is_script(texts)]))
  }
  list(code = code, texts = texts[!is_script(texts)], packages = unique(packages))
}
