//! A tool cannot reach any socket but its own.

use std::net::UdpSocket;
use std::os::unix::net::{UnixDatagram, UnixListener};

use super::*;

#[test]
fn only_a_pair_of_its_own_sockets_works() {
    let Some(mut project) = confined() else {
        return;
    };
    let (stream_path, datagram_path) = (
        project.outside.join("stream"),
        project.outside.join("datagram"),
    );
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let _stream = UnixListener::bind(&stream_path).unwrap();
    let _datagram = UnixDatagram::bind(&datagram_path).unwrap();
    let code = format!(
        "\
refused(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {})))
refused(lambda: socket.socket().connect(('127.0.0.1', {})))
refused(lambda: socket.socket(socket.AF_UNIX).connect({stream_path:?}))
for kind in [socket.SOCK_DGRAM, socket.SOCK_RAW]:
    refused(lambda: socket.socketpair(type=kind)[0].sendto(b'x', {datagram_path:?}))
for kind in [socket.SOCK_STREAM, socket.SOCK_SEQPACKET]:
    left, right = socket.socketpair(type=kind)
    left.send(b'own')
    assert right.recv(3) == b'own'",
        udp.local_addr().unwrap().port(),
        tcp.local_addr().unwrap().port(),
    );
    expect_on_every_abi(&mut project, &code);
}
