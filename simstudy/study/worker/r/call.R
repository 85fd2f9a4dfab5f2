# Call a user's function in a worker. No condition escapes: each is handed to Python as data.

load_for_calls <- function(path, seed) {
  loaded <- load_file(path, seed)
  # Loading a package takes time and may draw random numbers, so no replication should do it.
  for (package in loaded$packages) try(requireNamespace(package, quietly = TRUE), silent = TRUE)
  list(loaded$problem, loaded$home)
}

# Gives a function of the generator's state and the arguments. That returns list(value),
# list(value, warnings), or list(NULL, warnings, c(kind of failure, message, places)).
caller <- function(home, name) {
  parameters <- names(formals(args(home[[name]])))
  leading <- parameters[cumsum(parameters == "...") == 0]
  function(state, arguments) {
    if (!is.null(state)) assign(".Random.seed", state, envir = globalenv())
    # Named in full, or an option `d` would be taken as short for `data`.
    unnamed <- which(names(arguments) == "")
    if (length(unnamed) && length(unnamed) <= length(leading)) {
      names(arguments)[unnamed] <- leading[unnamed]
    }
    warned <- place <- character()
    tryCatch(
      {
        value <- withCallingHandlers(
          do.call(name, arguments, quote = TRUE, envir = home),
          warning = function(condition) {
            if (getOption("warn") < 2) {
              if (getOption("warn") >= 0) warned <<- union(warned, conditionMessage(condition))
              tryInvokeRestart("muffleWarning")
            }
          },
          error = function(condition) place <<- places(sys.calls())
        )
        if (length(warned)) list(value, warned) else list(value)
      },
      error = function(e) list(NULL, warned, c(kind_of(e), conditionMessage(e)[1], place)),
      simstudy_quit = function(e) list(NULL, warned, c("quit", conditionMessage(e))),
      interrupt = function(e) list(NULL, warned, c("interrupt", ""))
    )
  }
}

# R gives most of these errors no class, so they are told by its own wording, in its language.
kind_of <- function(error) {
  worded <- function(template, domain) {
    pattern <- gsub("%s", "\\E.+\\Q", gettext(template, domain = domain), fixed = TRUE)
    grepl(paste0("^\\Q", pattern, "\\E$"), conditionMessage(error)[1], perl = TRUE, useBytes = TRUE)
  }
  if (inherits(error, "packageNotFoundError")) {
    "package"
  } else if (worded("could not find function \"%s\"", "R") ||
    worded("object '%s' not found", "R") ||
    worded("'%s' is not an exported object from 'namespace:%s'", "R")) {
    "name"
  } else {
    "error"
  }
}
