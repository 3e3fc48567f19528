"""Looking into a result."""


def titles(result, *classes):
    """The titles in these classes; by default, of all that stands between the result and a pass."""
    classes = classes or ("unintended", "missing", "unverified")
    return [finding.title for finding in result.findings if finding.class_ in classes and not finding.waived]


def the_fault(result):
    (fault,) = (each for each in result.findings if each.class_ in ("unintended", "missing") and not each.waived)
    return fault
