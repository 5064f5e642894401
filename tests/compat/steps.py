"""What every client of `COCOeval` does."""


def finish(evaluation, **params):
    vars(evaluation.params).update(params)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation
