"""Outputs that are folders of pictures and labels: YOLO, COCO and DAVIS."""
