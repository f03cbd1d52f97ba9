"""Optimizers, which behave as those of torch.optim and can be captured with the rest of a step."""

from ambi._exports import publish
from ambi.optim import lr_scheduler
from ambi.optim._algorithms import SGD, Adam, AdamW, RMSprop
from ambi.optim._optimizer import Optimizer

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]


publish(globals())
