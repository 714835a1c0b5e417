"""Debian's adbd always listens on the network and cannot be told to restart, so that request is only recorded."""

import pytest

from heatsoak.phones import deploy, wireless
from heatsoak.phones.adb import Adb, one_phone
from heatsoak.phones.phone import Phone, PhoneError


@pytest.fixture
def restarts(monkeypatch):
    asked = []
    monkeypatch.setattr(Phone, "restart_adbd", lambda _phone, port: asked.append(port))
    return asked


@pytest.mark.parametrize(("properties", "expected"), [({}, [5555, None]), ({"service.adb.tcp.port": "5555"}, [])])
def test_wifi_is_turned_off_again_only_if_heatsoak_turned_it_on(lab, restarts, properties, expected):
    handset = lab.plug_in(properties=properties)
    adb = Adb()
    phone = wireless.over_wifi(adb, one_phone())
    assert [one.serial for one in adb.phones([phone.serial])] == [f"{handset.wifi_address}:5555"]
    assert len(adb.listed()) == 2 and len(adb.phones()) == 1
    deploy.stop(adb, phone)
    assert restarts == expected
    assert not wireless.opened_by_heatsoak(one_phone(handset.serial))


@pytest.mark.parametrize("answered", [True, False])
def test_wifi_is_said_to_be_off_only_if_adbd_said_so(lab, restarts, monkeypatch, answered):
    lab.plug_in()
    phone = wireless.over_wifi(Adb(), one_phone())
    monkeypatch.setattr(Phone, "restart_adbd", lambda _phone, _port: answered)
    assert ("turned adb over Wi-Fi off" in deploy.stop(Adb(), phone)) == answered


def test_a_phone_that_is_not_on_wifi_is_left_alone(lab, restarts):
    lab.plug_in(properties={"wifi.interface": "wlan1"})
    with pytest.raises(PhoneError, match="not on Wi-Fi"):
        wireless.over_wifi(Adb(), one_phone())
    assert not restarts


def test_another_device_at_the_phones_address_is_not_taken_for_it(lab, restarts):
    first, second = lab.plug_in(), lab.plug_in()
    first.write("/system/bin/ip", f"#!/bin/sh\necho '    inet {second.wifi_address}/24 scope global wlan0'\n")
    first.path("/system/bin/ip").chmod(0o755)
    with pytest.raises(PhoneError, match="is another device"):
        wireless.over_wifi(Adb(), one_phone(first.serial))
