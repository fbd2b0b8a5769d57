"""A tiny SAM 2 of the real architecture with random weights, and the library's own way to run a model."""

import torch
from transformers import (
    Sam2VideoConfig,
    Sam2VideoInferenceSession,
    Sam2VideoMaskDecoderConfig,
    Sam2VideoModel,
)

from keepsight.mask import Mask
from keepsight.trackers.sam2.checkpoint import DEFAULT_MODEL
from keepsight.trackers.sam2.network import load_model, preprocessed
from keepsight.trackers.threads import torch_step

SIDE, WIDTH = 64, 128  # the library needs a width that is a larger multiple of its memories' 64
COMMIT = "0" * 40


def save_model(folder, object_score=3.0):
    """Its masks mean nothing, but they depend on the frame, the box and every memory."""
    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "image_size": [SIDE, SIDE],
        "blocks_per_stage": [1, 1, 1, 1],
        "embed_dim_per_stage": [8, 16, 32, 64],
        "num_attention_heads_per_stage": [1, 1, 1, 1],
        "window_size_per_stage": [8, 4, 4, 2],
        "global_attention_blocks": [],
    }
    config = Sam2VideoConfig(
        vision_config={
            "backbone_config": backbone,
            "backbone_channel_list": [64, 32, 16, 8],
            "backbone_feature_sizes": [[SIDE // stride] * 2 for stride in (4, 8, 16)],
            "fpn_hidden_size": WIDTH,
        },
        prompt_encoder_config={"hidden_size": WIDTH, "image_size": SIDE},
        mask_decoder_config=Sam2VideoMaskDecoderConfig(
            hidden_size=WIDTH,
            mlp_dim=WIDTH,
            num_hidden_layers=1,
            num_attention_heads=2,
            iou_head_hidden_dim=WIDTH,
        ),
        image_size=SIDE,
        memory_attention_hidden_size=WIDTH,
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=WIDTH,
        memory_attention_rope_feat_sizes=[SIDE // 16] * 2,
        memory_encoder_hidden_size=WIDTH,
        mask_downsampler_embed_dim=WIDTH,
        memory_fuser_num_layers=1,
        memory_fuser_embed_dim=WIDTH,
        memory_fuser_intermediate_dim=WIDTH,
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = Sam2VideoModel(config)
        for weight in model.parameters():  # the library's own start is so small that all outputs are near 0
            if weight.ndim > 1:
                weight.normal_(std=weight[0].numel() ** -0.5)
        head = model.mask_decoder.pred_obj_score_head.proj_out
        head.weight *= 0.1
        head.bias.fill_(object_score)
    model.save_pretrained(folder)
    return folder


def fill_cache(cache):
    """Make `cache` a Hugging Face cache in which the tiny model stands in for the default one."""
    repository = cache / f"models--{DEFAULT_MODEL.replace('/', '--')}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(COMMIT)
    return save_model(repository / "snapshots" / COMMIT)


@torch_step(1)
def library_masks(tracker, frames, box):
    """The masks and logits that `transformers`' own session gives, holding the whole video, for this model.

    On under 16 frames, that session would number its object pointers differently from a stream.
    """
    model = load_model(tracker.model, tracker.settings.image_size)
    height, width, _ = frames[0].shape
    video = torch.stack([preprocessed(frame, model.image_size, torch.device("cpu")) for frame in frames])
    session = Sam2VideoInferenceSession(video, height, width, dtype=torch.float32)
    scale = torch.tensor([model.image_size / width, model.image_size / height])
    corners = torch.tensor(box.corners, dtype=torch.float32).view(1, 1, 2, 2) * scale
    prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    logits = torch.cat([output.pred_masks for output in model.propagate_in_video_iterator(session, 0)])
    whole = torch.nn.functional.interpolate(logits, (height, width), mode="bilinear")
    return [Mask.from_array(each[0] > 0) for each in whole], logits[:, 0]
