"""Defines the networks that gpu.py times, each with seeded weights and random inputs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import timm
import torch
import torchvision
import transformers
from torch import nn

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))
from architectures import DetectorHeads, FirstOutput, TextEncoder, UNet, randomize
from data_sets import random_pictures

Tensors = list[torch.Tensor]


@dataclass(frozen=True)
class Subject:
    build: Callable[[], nn.Module]
    draw: Callable[[int], Tensors]
    large_batch: int


def vision(create: Callable[[], nn.Module], side: int = 224, large_batch: int = 32) -> Subject:
    return Subject(
        lambda: randomize(create(), random_pictures(2, min(side, 320))),
        lambda batch: [random_pictures(batch, side)],
        large_batch,
    )


def bert() -> nn.Module:
    configuration = transformers.BertConfig(attn_implementation="sdpa")
    return TextEncoder(randomize(transformers.BertModel(configuration))).eval()


def padded_tokens(batch: int) -> Tensors:
    ids = torch.randint(1000, 30000, (batch, 128))
    mask = (torch.arange(128) < torch.randint(64, 128, (batch, 1))).long()
    return [ids * mask, mask, torch.zeros_like(ids)]


def decoder(create: Callable[[], nn.Module], length: int) -> Subject:
    """Returns a decoder's prompt, which ends with the logits of the next token."""
    return Subject(
        lambda: randomize(FirstOutput(create(), logits_to_keep=1)),
        lambda batch: [torch.randint(30000, (batch, length))],
        8,
    )


def llama() -> nn.Module:
    configuration = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        tie_word_embeddings=True,
    )
    return transformers.LlamaForCausalLM(configuration)


def pythia() -> nn.Module:
    configuration = transformers.GPTNeoXConfig(
        hidden_size=768, intermediate_size=3072, num_hidden_layers=12, num_attention_heads=12
    )
    return transformers.GPTNeoXForCausalLM(configuration)


def t5_encoder() -> nn.Module:
    return randomize(FirstOutput(transformers.T5EncoderModel(transformers.T5Config())))


def whisper_encoder() -> nn.Module:
    configuration = transformers.WhisperConfig(
        d_model=512, encoder_layers=6, encoder_attention_heads=8, encoder_ffn_dim=2048
    )
    return randomize(
        FirstOutput(transformers.models.whisper.modeling_whisper.WhisperEncoder(configuration))
    )


def wav2vec2() -> nn.Module:
    model = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config())
    nn.utils.parametrize.remove_parametrizations(
        model.wav2vec2.encoder.pos_conv_embed.conv, "weight"
    )
    return randomize(FirstOutput(model))


def segformer() -> nn.Module:
    configuration = transformers.SegformerConfig(num_labels=19)
    return FirstOutput(transformers.SegformerForSemanticSegmentation(configuration))


def deeplab() -> nn.Module:
    create = torchvision.models.segmentation.deeplabv3_resnet50
    return FirstOutput(create(weights_backbone=None, num_classes=2))


def fcos() -> nn.Module:
    create = torchvision.models.detection.fcos_resnet50_fpn
    return DetectorHeads(create(weights_backbone=None, num_classes=20))


def ssdlite() -> nn.Module:
    create = torchvision.models.detection.ssdlite320_mobilenet_v3_large
    return DetectorHeads(create(weights_backbone=None, num_classes=20))


TUNED_ON = {
    "resnet50": vision(torchvision.models.resnet50),
    "mobilenet_v2": vision(torchvision.models.mobilenet_v2),
    "efficientnet_b0": vision(torchvision.models.efficientnet_b0),
    "regnet_y": vision(torchvision.models.regnet_y_800mf),
    "convnext_tiny": vision(torchvision.models.convnext_tiny),
    "vit_small": vision(partial(timm.create_model, "vit_small_patch16_224")),
    "swin_tiny": vision(torchvision.models.swin_t),
    "deeplab_v3": vision(deeplab, 512, 8),
    "unet": vision(UNet, 512),
    "fcos": vision(fcos, 512, 8),
    "bert_base": Subject(bert, padded_tokens, 32),
    "whisper_encoder": Subject(whisper_encoder, lambda batch: [torch.randn(batch, 80, 3000)], 8),
    "llama_135m": decoder(llama, 1024),
    "ssdlite": vision(ssdlite, 320),
    "segformer_b0": vision(segformer, 512, 8),
    "wav2vec2": Subject(wav2vec2, lambda batch: [torch.randn(batch, 80000)], 8),
    "gpt2": decoder(lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config()), 512),
    "poolformer_s12": vision(partial(timm.create_model, "poolformer_s12")),
    "pythia_160m": decoder(pythia, 512),
}

# Nobody looks at the profiles of these, so they tell what a new model gets.
SET_ASIDE = {
    "resnext50": vision(torchvision.models.resnext50_32x4d),
    "pit_small": vision(partial(timm.create_model, "pit_s_224")),
    "t5_encoder": Subject(t5_encoder, lambda batch: [torch.randint(30000, (batch, 256))], 16),
    "opt_125m": decoder(lambda: transformers.OPTForCausalLM(transformers.OPTConfig()), 512),
}
SUBJECTS = TUNED_ON | SET_ASIDE
