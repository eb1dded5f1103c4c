import io
import json
import random
import unittest

from driver import HOME

from amkernel._core import frames

SAMPLES = json.loads((HOME.parent / "testdata" / "frames.json").read_text(encoding="utf-8"))


def unpack(data):
    return frames.unpack(io.BytesIO(data).read)


class Frames(unittest.TestCase):
    def test_samples_shared_with_go(self):
        self.assertTrue(SAMPLES)
        for sample in SAMPLES:
            with self.subTest(sample["name"]):
                wire, body = bytes.fromhex(sample["hex"]), sample["body"].encode()
                self.assertEqual(getattr(frames, sample["name"].upper()), sample["kind"])
                self.assertEqual(unpack(wire), (sample["kind"], sample["head"], body))
                self.assertEqual(frames.pack(sample["kind"], sample["head"], len(body)) + body, wire)

    def test_round_trip_in_pieces_of_any_size(self):
        rng = random.Random(1)
        sent = [(rng.randrange(256), {"é\n": [rng.random()]}, rng.randbytes(rng.randrange(300))) for _ in range(200)]
        stream = io.BytesIO(b"".join(frames.pack(kind, head, len(body)) + body for kind, head, body in sent))
        self.assertEqual(list(iter(lambda: frames.unpack(lambda n: stream.read(rng.randint(1, n))), None)), sent)

    def test_damage_gives_a_frame_or_a_protocol_error(self):
        rng = random.Random(2)
        refused = 0
        for _ in range(2000):
            wire = bytearray.fromhex(rng.choice(SAMPLES)["hex"])
            wire[rng.randrange(len(wire))] = rng.randrange(256)
            try:
                self.assertIsInstance(unpack(bytes(wire))[1], dict)
            except frames.ProtocolError:
                refused += 1
        self.assertGreater(refused, 500)

    def test_a_cut_frame_is_refused(self):
        wire = bytes.fromhex(SAMPLES[0]["hex"])
        for length in range(1, len(wire)):
            with self.assertRaisesRegex(frames.ProtocolError, "ended inside"):
                unpack(wire[:length])

    def test_limits(self):
        with self.assertRaisesRegex(frames.ProtocolError, "too large"):
            unpack(b"AK\x01\x02" + b"\xff" * 8)
        with self.assertRaisesRegex(ValueError, "too large"):
            frames.pack(frames.REQUEST, {}, frames.MAX_BODY + 1)
