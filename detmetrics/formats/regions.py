"""What every source of regions provides, so that no reader asks for the IoU type."""

from abc import ABC, abstractmethod

from detmetrics.geometry.boxes import Boxes
from detmetrics.geometry.iou_types import Geometry
from detmetrics.geometry.masks import Masks
from detmetrics.geometry.poses import Poses
from detmetrics.geometry.quads import Quads
from detmetrics.tables import Regions


class RegionReader(ABC):
    """It gathers the raw columns of each kind of region, and the kind validates and builds them."""

    def read(self, geometry: type[Geometry]) -> Regions:
        readers = {Boxes: self.boxes, Masks: self.masks, Poses: self.poses, Quads: self.quads}
        return readers[geometry]()

    @abstractmethod
    def boxes(self) -> Regions: ...

    @abstractmethod
    def masks(self) -> Regions: ...

    @abstractmethod
    def poses(self) -> Regions: ...

    @abstractmethod
    def quads(self) -> Regions: ...


def with_own_areas(geometry: Geometry) -> Regions:
    return Regions(geometry, geometry.areas)
