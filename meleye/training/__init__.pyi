from .anchors import eye_anchors as eye_anchors
from .anchors import kmeans_anchors as kmeans_anchors
from .retention import keep_unlabelled as keep_unlabelled
from .retention import with_rehearsal as with_rehearsal
from .run import train as train
from .schedule import cosine_adam as cosine_adam
from .settings import Settings as Settings
from .split import split_by_person as split_by_person
