"""The kinds of region (boxes, masks, poses, quadrilaterals), and how alike two regions are."""
